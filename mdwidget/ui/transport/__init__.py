"""The messages between the kernel and the views. The other half is frontend/src/transport/."""
