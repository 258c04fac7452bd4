"""Synthetic problems whose truth is known, so that regret can be measured."""
