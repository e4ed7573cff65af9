"""Judge answers for MML. F-space ridge shares the embeddings and the predictions."""
