"""The kernels that run on a device, and the buffer that they chase through."""
