"""Ng and Cardie's (2003) experiment: noun-phrase coreference from one labelled document."""
