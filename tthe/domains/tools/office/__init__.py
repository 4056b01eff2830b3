"""The shipped services: mail, calendar, contacts and tickets."""
