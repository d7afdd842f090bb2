"""Code that runs inside images. It imports nothing from the rest of imgkit."""
