package core

// These are how packages node and bridge drive a world. They, and the functions that make them, are no
// part of the API and may change at any time. They are aliases so that their methods stay out of its pages.
type (
	// Host is for package node only.
	Host = host
	// HostConfig is for package node only.
	HostConfig = hostConfig
	// Survey is for package node only.
	Survey = survey
	// Untyped is for package bridge only.
	Untyped = untyped
	// Rehearsal is for package bridge only.
	Rehearsal = rehearsal
)
