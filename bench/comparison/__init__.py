"""Starts Escrow and Apache RocketMQ in turn, gives both the same load, and compares the figures."""
