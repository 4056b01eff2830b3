"""An experiment as it runs and as the store holds it: the session, the stream and the history."""
