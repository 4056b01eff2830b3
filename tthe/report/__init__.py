"""What a run or a study did, read from the store alone: for the HTML report and the terminal."""
