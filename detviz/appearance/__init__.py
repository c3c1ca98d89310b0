"""What images and objects look like, measured on their pixels."""
