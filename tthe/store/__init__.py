"""The write-once store: content-addressed files, recorded results and Parquet tables."""
