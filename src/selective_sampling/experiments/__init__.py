"""Runs that several cells or chapters share. They return numbers and draw nothing."""
