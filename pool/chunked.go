package pool

const chunkSize = 256

// Chunked is an array that grows in chunks, so that its elements never move. A chunk is allocated
// when it is first used. The zero value is empty.
type Chunked[T any] struct {
	chunks []*[chunkSize]T
}

// At returns the address of element i.
func (c *Chunked[T]) At(i uint32) *T {
	if v := c.Peek(i); v != nil {
		return v
	}
	return c.allocate(i)
}

// Peek is At without growth: it returns nil for an element whose chunk was never used.
func (c *Chunked[T]) Peek(i uint32) *T {
	if n := int(i / chunkSize); n < len(c.chunks) && c.chunks[n] != nil {
		return &c.chunks[n][i%chunkSize]
	}
	return nil
}

func (c *Chunked[T]) allocate(i uint32) *T {
	n := int(i / chunkSize)
	c.chunks = Resize(c.chunks, max(n+1, len(c.chunks)))
	c.chunks[n] = new([chunkSize]T)
	return &c.chunks[n][i%chunkSize]
}
