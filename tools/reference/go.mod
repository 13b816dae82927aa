module numbagpt/reference

go 1.22
