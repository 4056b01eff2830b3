function casebookSection(run) { return about("None."); }
