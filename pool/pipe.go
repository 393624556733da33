package pool

import "github.com/puzpuzpuz/xsync/v3"

// Pipe carries values from one producing goroutine to one consuming goroutine, and carries them
// back when they are spent, so that their buffers are used again. Neither end ever waits.
type Pipe[T any] struct {
	full, spent *xsync.SPSCQueueOf[*T]

	// The producer's.
	idle     []*T
	out      int // taken and not yet back
	capacity int
}

// NewPipe returns a pipe that holds up to capacity values, each allocated when first needed.
func NewPipe[T any](capacity int) *Pipe[T] {
	return &Pipe[T]{
		full:     xsync.NewSPSCQueueOf[*T](capacity),
		spent:    xsync.NewSPSCQueueOf[*T](capacity),
		capacity: capacity,
	}
}

// Stock allocates values ahead of need. The producer calls it.
func (p *Pipe[T]) Stock(n int, prepare func(*T)) {
	for range n {
		v := new(T)
		prepare(v)
		p.idle = append(p.idle, v)
	}
}

// Take gives the producer a value to fill and Send, still holding its last contents. It returns nil
// if that would leave less than reserve places free.
func (p *Pipe[T]) Take(reserve int) *T {
	if len(p.idle) == 0 || p.out+reserve >= p.capacity {
		for v, ok := p.spent.TryDequeue(); ok; v, ok = p.spent.TryDequeue() {
			p.idle = append(p.idle, v)
			p.out--
		}
	}
	if p.out+reserve >= p.capacity {
		return nil
	}
	p.out++
	if len(p.idle) == 0 {
		return new(T)
	}
	v := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return v
}

// Send passes a taken value to the consumer.
func (p *Pipe[T]) Send(v *T) { p.full.TryEnqueue(v) }

// Receive gives the consumer the oldest value, or nil.
func (p *Pipe[T]) Receive() *T {
	v, _ := p.full.TryDequeue()
	return v
}

// Release returns a received value to the producer.
func (p *Pipe[T]) Release(v *T) { p.spent.TryEnqueue(v) }
