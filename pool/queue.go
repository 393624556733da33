package pool

// Queue is a first-in, first-out ring that grows as needed. The zero value is empty.
type Queue[T any] struct {
	ring       []T // its length is a power of two
	head, size int
}

// Len returns the number of elements.
func (q *Queue[T]) Len() int { return q.size }

// At returns the element i places from the front. The address is good until the next Push.
func (q *Queue[T]) At(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// End returns where the next Push is likely to go, to prefetch it.
func (q *Queue[T]) End() *T {
	if len(q.ring) == 0 {
		return nil
	}
	return q.At(q.size)
}

// Push adds an element at the back and returns it. It holds whatever was last popped from that
// place, so that its buffers can be used again.
func (q *Queue[T]) Push() *T {
	if q.size == len(q.ring) {
		q.grow()
	}
	q.size++
	return q.At(q.size - 1)
}

// Pop removes n elements from the front.
func (q *Queue[T]) Pop(n int) {
	q.head += n
	if q.size -= n; q.size == 0 { // so that a queue that is mostly short stays in a few cache lines
		q.head = 0
	}
}

// Reserve makes room for n elements.
func (q *Queue[T]) Reserve(n int) {
	for len(q.ring) < n {
		q.grow()
	}
}

func (q *Queue[T]) grow() {
	ring := make([]T, max(16, 2*len(q.ring)))
	for i := range q.size {
		ring[i] = *q.At(i)
	}
	q.ring, q.head = ring, 0
}
