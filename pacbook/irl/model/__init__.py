"""What inference assumes: worlds, maps, demonstrations, tutors and priors."""
