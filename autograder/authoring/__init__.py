"""From a master notebook to a release, and the proofs that it is fit to hand out."""
