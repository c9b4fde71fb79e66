"""Learning from a few labelled instances and many unlabelled ones.

These are the learners of Ng and Cardie (2003), "Weakly Supervised Natural Language Learning
Without Redundant Views". Each is a loop over a base learner, and knows nothing of the instances.
"""
