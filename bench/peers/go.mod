// go.work joins this module to repnode's, which supplies repnode and the libraries that both use.
module github.com/repnode/repnode/bench/peers

go 1.26.0

require github.com/tidwall/rtree v1.10.0

require github.com/tidwall/geoindex v1.7.0 // indirect
