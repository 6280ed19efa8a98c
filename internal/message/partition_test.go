package message

import "testing"

// The hashes are those that Apache Kafka's UtilsTest expects, as Java ints.
func TestPartitionOfAgreesWithTheJavaClient(t *testing.T) {
	for key, hash := range map[string]int32{
		"21":                         -973932308,
		"abc":                        479470107,
		"foobar":                     -790332482,
		"a-little-bit-long-string":   -985981536,
		"a-little-bit-longer-string": -1486304829,
		"lkjh234lh9fiuh90y23oiuhsafujhadof229phr9h19h89h8": -58897971,
	} {
		if got := int32(murmur2([]byte(key))); got != hash {
			t.Errorf("%q hashes to %d, want %d", key, got, hash)
		}
		for _, partitions := range []int{1, 3, 12, 1000} {
			// Java drops the sign bit; it does not negate.
			if got, want := PartitionOf([]byte(key), partitions), int(hash&0x7fffffff)%partitions; got != want {
				t.Errorf("%q goes to partition %d of %d, want %d", key, got, partitions, want)
			}
		}
	}
}
