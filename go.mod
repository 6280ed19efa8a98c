module github.com/sluice/sluice

go 1.26.0

require (
	github.com/alecthomas/kong v1.17.0
	github.com/pelletier/go-toml/v2 v2.4.3
	github.com/tidwall/btree v1.8.2
	go.uber.org/goleak v1.3.0
	golang.org/x/sys v0.51.0
)

require (
	github.com/klauspost/compress v1.21.0
	github.com/pierrec/lz4/v4 v4.2.1
	github.com/twmb/franz-go/pkg/kmsg v1.15.3
	github.com/zeebo/xxh3 v1.2.1
)
