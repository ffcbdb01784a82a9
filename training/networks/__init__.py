"""Train the shipped neural networks. Imports nothing from `radiogui`, and runs on Python 3.12."""
