package node

import "github.com/repnode/repnode/internal/secure"

// These are how the harness, the benchmarks and the bridge drive a node. They, and the functions that make
// them, are no part of the API and may change at any time. They are aliases so that their methods stay out
// of its pages.
type (
	// Manual is for packages nodetest and bench only.
	Manual = manual
	// ManualConfig is for packages nodetest and bench only.
	ManualConfig = manualConfig
	// Datagram is for packages nodetest and bench only.
	Datagram = secure.Datagram
	// Path is for packages nodetest and bench only.
	Path = secure.Path
	// UntypedMessage is for package bridge only.
	UntypedMessage = untypedMessage
)
