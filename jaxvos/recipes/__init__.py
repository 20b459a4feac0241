"""Methods that compose the kernels, the networks and the image work. They touch no file."""
