"""Pure statistics: no input or output, and nothing imported from the rest of doclift."""
