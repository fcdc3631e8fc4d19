"""OViTAD: vision transformers on axial slices of MRI, and a vote over each scan."""
