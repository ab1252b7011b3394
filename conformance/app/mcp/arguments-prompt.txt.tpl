Compare [(${first})] with [(${second})].
