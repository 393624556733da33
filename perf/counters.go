package perf

import "sync/atomic"

// Counter is something that a node counts.
type Counter uint8

// The counters. Those from Malformed on are things that were dropped, by reason.
const (
	PacketsIn Counter = iota
	PacketsOut
	PacketsLost // of those, as their acks show
	BytesOut    // before encryption
	MissedTicks
	ShedTicks // that shards were told to leave out, in overload
	MissingInputs
	Checksums // from clients, that were compared
	Desyncs   // objects whose checksum was wrong

	Malformed         // datagrams that do not parse, or are too large
	Forged            // datagrams that fail authentication
	Replayed          // datagrams that were seen before
	UnknownConnection // datagrams for no connection
	HandshakeLimited  // handshakes past the rate or the table's size
	Refused           // handshakes with a bad token, or that the game refused
	QueueFull         // datagrams that a shard or the handshaker had no room for
	OverQuota         // datagrams past what is read of one client in a tick
	SendFailed        // datagrams that the system would not take
	Cancelled         // messages whose object left a player's scope first
	UnreliableDropped // unreliable messages past the byte rate or a client's quota
	NotOwner          // messages from a client on an object that it does not own

	Counters = iota
)

var counterNames = [Counters]string{
	"packets_in", "packets_out", "packets_lost", "bytes_out", "missed_ticks", "shed_ticks", "missing_inputs",
	"checksums", "desyncs",
	"malformed", "forged", "replayed", "unknown_connection", "handshake_limited", "refused", "queue_full",
	"over_quota", "send_failed", "cancelled", "unreliable_dropped", "not_owner",
}

func (c Counter) String() string { return counterNames[c] }

// Tally is a node's counters. Any goroutine may use it.
type Tally [Counters]atomic.Uint64

// Add counts n more.
func (t *Tally) Add(c Counter, n int) {
	if n != 0 {
		t[c].Add(uint64(n))
	}
}

// Read returns the counts.
func (t *Tally) Read() (counts [Counters]uint64) {
	for c := range t {
		counts[c] = t[c].Load()
	}
	return counts
}
