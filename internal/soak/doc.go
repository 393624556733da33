// Package soak tests a node on real sockets: joins and leaves without end, loss, partitions, new
// addresses, restarts, floods and hostile players. It has only tests, for Linux, behind the tag e2e.
// They need ip, nft, and the right to make user namespaces. go test -tags e2e . -args -h lists the flags
// that make them longer.
//
//   - All of it runs in a network namespace of its own, which has only loopback and ends with the
//     tests, so no datagram or firewall rule can reach anything else.
//   - The node is a child process, so that its heap, goroutines and descriptors are its own.
//   - An honest player is a real client. It must stay connected, its mirror must stay fresh, its
//     messages must be answered once each, and in the end its mirror must equal the node's state.
package soak
