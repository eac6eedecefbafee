"""Reading and writing the files that users give: tables of clips, word lists and text."""
