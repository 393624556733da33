package rep

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Delivery is how a type of message travels. Messages of one Delivery keep their order.
type Delivery uint8

// The deliveries.
const (
	Reliable   Delivery = iota // exactly once
	Bulk                       // exactly once, on a channel that never holds up Reliable
	Unreliable                 // at most once; it must fit one packet
)

var deliveryNames = []string{"reliable", "bulk", "unreliable"}

func (d Delivery) String() string { return nameOf(deliveryNames, d) }

// MarshalText returns the delivery's name.
func (d Delivery) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a delivery's name.
func (d *Delivery) UnmarshalText(text []byte) error { return lookUp(deliveryNames, text, d) }

// Message is a type of message.
type Message struct {
	*Layout
	Delivery Delivery `json:"delivery"`
	ToNode   bool     `json:"toNode,omitzero"` // clients send it; otherwise the node does
	Input    bool     `json:"input,omitzero"`  // they send one for each tick, and not as a message
}

// Catalog is all that a client must know to read a node's packets. Classes and messages are
// numbered by their place in it.
type Catalog struct {
	Classes  []*Layout `json:"classes"`
	Messages []Message `json:"messages"`
	// MaxObjectBytes also limits a message to a client.
	MaxObjectBytes  int `json:"maxObjectBytes"`
	MaxMessageBytes int `json:"maxMessageBytes"` // from a client
}

// MaxLimitBytes is the most that either limit of a Catalog can be.
const MaxLimitBytes = 16 << 20

// MaxTypes is the most classes, and the most messages, in a catalog.
const MaxTypes = 8192

// maxCatalogValues is room for 100,000 fields. Three bytes of JSON can be one, which takes hundreds to hold.
const maxCatalogValues = 1 << 20

// ParseCatalog reads the JSON form of a Catalog, and refuses one that does not make sense.
func ParseCatalog(data []byte) (*Catalog, error) {
	if bytes.Count(data, []byte(",")) > maxCatalogValues {
		return nil, fmt.Errorf("it has more than the limit of %d values", maxCatalogValues)
	}
	c := new(Catalog)
	if err := json.Unmarshal(data, c); err != nil {
		return nil, err
	}
	if min(c.MaxObjectBytes, c.MaxMessageBytes) < 1 || max(c.MaxObjectBytes, c.MaxMessageBytes) > MaxLimitBytes {
		return nil, fmt.Errorf("its size limits are not between 1 and %d", MaxLimitBytes)
	}
	if max(len(c.Classes), len(c.Messages)) > MaxTypes {
		return nil, fmt.Errorf("it has more than the limit of %d classes or messages", MaxTypes)
	}
	layouts := c.Classes[:len(c.Classes):len(c.Classes)]
	for _, m := range c.Messages {
		layouts = append(layouts, m.Layout)
	}
	type key struct {
		name          string
		class, toNode bool
	}
	taken := map[key]bool{}
	for i, l := range layouts {
		if l == nil {
			return nil, errors.New("a class or message is null")
		}
		k := key{l.Name, i < len(c.Classes), i >= len(c.Classes) && c.Messages[i-len(c.Classes)].ToNode}
		if taken[k] {
			return nil, fmt.Errorf("%s: two classes or messages have this name", printable(l.Name))
		}
		taken[k] = true
		if err := l.arrange(0); err != nil {
			return nil, fmt.Errorf("%s: %w", printable(l.Name), err)
		}
	}
	return c, nil
}
