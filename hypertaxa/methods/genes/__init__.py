"""The methods that compare organisms by all their KOs."""

from hypertaxa.methods.method import Method

METHODS: tuple[Method, ...] = ()
