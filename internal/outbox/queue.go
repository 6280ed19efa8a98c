package outbox

const blockSize = 128 << 10

// queue is bytes in blocks, so that a long one is never copied to grow and
// gives memory back as it drains. A push leaves what front returned intact.
type queue struct {
	blocks [][]byte
	// taken is how much of the first block has been popped.
	taken int
	spare []byte
}

func (q *queue) push(data []byte) {
	for len(data) > 0 {
		if n := len(q.blocks); n == 0 || len(q.blocks[n-1]) == blockSize {
			if q.spare == nil && n > 0 {
				q.spare = make([]byte, 0, blockSize)
			}
			q.blocks, q.spare = append(q.blocks, q.spare), nil
		}
		last := &q.blocks[len(q.blocks)-1]
		n := min(len(data), blockSize-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
	}
}

func (q *queue) front(limit int64) []byte {
	data := q.blocks[0][q.taken:]
	return data[:min(int64(len(data)), limit)]
}

// pop removes n bytes of what front returned.
func (q *queue) pop(n int) {
	if q.taken += n; q.taken == len(q.blocks[0]) {
		q.spare, q.taken = q.blocks[0][:0], 0
		last := copy(q.blocks, q.blocks[1:])
		q.blocks[last] = nil
		q.blocks = q.blocks[:last]
	}
}
