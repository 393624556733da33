package client

// These are how the harness, the benchmarks and the C library drive a client. They, and the functions that
// make them, are no part of the API and may change at any time. They are aliases so that their methods stay
// out of its pages.
type (
	// Manual is for packages nodetest and bench only.
	Manual = manual
	// Foreign is for the C library only.
	Foreign = foreignClient
	// ForeignClass is for the C library only.
	ForeignClass = foreignClass
)
