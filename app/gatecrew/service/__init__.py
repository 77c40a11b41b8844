"""The App at work: the inbox, the queues, and what each intent does to a run."""
