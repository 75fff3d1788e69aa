"""How a tree is grown: by scikit-learn, or by the compiled grower."""
