"""What an operator watches: logs, metrics and the health of the queue."""
