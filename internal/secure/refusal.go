package secure

// Refusal is a node's authenticated, final no. It matches ErrRefused.
type Refusal struct {
	Reason string // safe to print
}

func (r *Refusal) Error() string { return "the node refused the connection: " + r.Reason }

func (r *Refusal) Unwrap() error { return ErrRefused }
