# bubblewrap, and a system that lets it make namespaces.
working_bubblewrap || absent sandbox "bubblewrap is missing, or may not make namespaces here"
