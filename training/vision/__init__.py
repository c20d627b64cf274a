"""The heads on the frozen backbone, which see turns and false colours."""
