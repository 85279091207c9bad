"""The lowerings, one family of operators in each file. Parameters follow the operator's schema."""
