"""Scene files, the meshes and textures that they name, and the layout of each frame."""
