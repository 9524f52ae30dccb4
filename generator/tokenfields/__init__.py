"""See how a language model's last layer divides hidden-state space among its tokens."""
