"""Translational training by partitions of the nodes. docs/cluster-training.md has the schedule.

Large arrays lie in a folder that all machines share. A task reads files that never change and
writes new ones, so a lost task is run again from its own inputs, and no lineage builds up.
"""
