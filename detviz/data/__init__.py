"""Column tables of images, classes and boxes; the readers that fill them; joining two sides."""
