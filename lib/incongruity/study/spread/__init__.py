"""Spreading runs over processes, GPUs or a cluster. They share nothing but the file system."""
