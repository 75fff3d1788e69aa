"""The workbench's server and page. Its arithmetic is in `bmaforest.workbench`."""
