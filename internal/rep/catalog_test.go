package rep_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/schema"
)

type catalogued struct {
	Exact  exact
	Ranged ranged      `rep:"switch"`
	Pos    schema.Vec3 `rep:"position"`
	Yaw    float32     `rep:"angle"`
	Turn   schema.Quat
	Bags   map[string][]ranged
}

func sampleCatalog(t testing.TB) (*rep.Binding, *rep.Catalog, []byte) {
	class, err := rep.Describe(reflect.TypeFor[catalogued]())
	require.NoError(t, err)
	message, err := rep.DescribeMessage(reflect.TypeFor[exact]())
	require.NoError(t, err)
	c := &rep.Catalog{
		Classes: []*rep.Layout{class.Layout}, MaxObjectBytes: 100, MaxMessageBytes: 10,
		Messages: []rep.Message{{Layout: message.Layout, Delivery: rep.Bulk, ToNode: true}},
	}
	data, err := json.Marshal(c)
	require.NoError(t, err)
	return class, c, data
}

func TestCatalogSurvivesJSON(t *testing.T) {
	_, want, data := sampleCatalog(t)
	got, err := rep.ParseCatalog(data)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func catalogWith(field string) []byte {
	return fmt.Appendf(nil, `{"maxObjectBytes":9,"maxMessageBytes":9,"classes":[{"name":"C","fields":[{"name":"F",%s}]}]}`, field)
}

func TestCatalogThatMakesNoSenseIsRefused(t *testing.T) {
	for why, data := range map[string][]byte{
		"unexpected end":   []byte(`{`),
		"size limits":      []byte(`{}`),
		"is null":          []byte(`{"maxObjectBytes":9,"maxMessageBytes":9,"messages":[{}]}`),
		`"pointer"`:        catalogWith(`"kind":"pointer"`),
		`"friends"`:        catalogWith(`"kind":"bool","when":"friends"`),
		"9 parts":          catalogWith(`"kind":"float32","count":9`),
		"step=0":           catalogWith(`"kind":"stepped","count":1`),
		"rising range":     catalogWith(`"kind":"int","min":1`),
		"bits=0":           catalogWith(`"kind":"rotation"`),
		"needs an element": catalogWith(`"kind":"list"`),
	} {
		_, err := rep.ParseCatalog(data)
		require.ErrorContains(t, err, why)
	}
}

// Whatever catalog is accepted can be bound to a Go type, or refused, and its rows stored.
func FuzzParseCatalog(f *testing.F) {
	local, _, data := sampleCatalog(f)
	f.Add(data)
	f.Add(catalogWith(`"name":"Bags","kind":"map","elem":{"fields":[{"name":"Value","kind":"list","elem":{}}]}`))
	f.Add(catalogWith(`"name":"Yaw","kind":"float64","count":1`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := rep.ParseCatalog(data)
		if err != nil {
			return
		}
		for _, l := range c.Classes {
			if b, err := local.Rebind(l); err == nil {
				var value catalogued
				b.Store(unsafe.Pointer(&value), l.NewRows(1), rep.NewSpace())
				require.Zero(t, value)
			}
		}
	})
}
