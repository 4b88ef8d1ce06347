"""Delivery: from a label to proof that the commit is live. One stream a repository.

A webhook only wakes a delivery. It then looks at GitHub afresh, and a function for each step
judges what it saw. Start reading at `process`.
"""
