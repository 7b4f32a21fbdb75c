"""How to reach another machine, a container or a pod, and how code and results travel."""
